% These let a clause be added anywhere in the file, or asserted.
:- dynamic([model_format/1, model_classes/1, model_labels/1, model_variables/1, model_step/1,
            model_window/1, model_cuts/2, model_region/3, model_probabilities/1, model_stop/2,
            model_bias/1, model_rule/3, model_rule/4, model_tree/2]).
:- discontiguous([model_cuts/2, model_region/3, model_stop/2, model_bias/1,
                  model_rule/3, model_rule/4, model_tree/2, model_classes/1, model_variables/1]).
