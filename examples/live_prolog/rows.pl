0-[flow-9, heat-60].
60-[flow-9, heat-70].
120-[flow-9, heat-85].
180-[flow-2, heat-78].
240-[flow-1, heat-78].
300-[flow-1, heat-72].
360-[flow-8, heat-70].
420-[].
480-[].
