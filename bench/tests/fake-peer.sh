#!/bin/sh
# Stands in for peers/yunikorn. In one second it places one ask when tuned, and otherwise two.
if [ "$1" = -tuned ]; then latencies=1000; else latencies=1000,2000; fi
echo '{"version": "fake", "timed_out": true, "nanos": 1000000000, "peak_bytes": null,
  "used": [{"millicores": 1000, "bytes": 1}], "latency_nanos": ['"$latencies"']}'
