groups:
  - name: dramstat
    rules:
      - record: channel:dramstat_bytes:rate5m
        expr: >-
          (rate(dramstat_read_bytes_total[5m]) + rate(dramstat_write_bytes_total[5m]))
          or rate(dramstat_undirected_bytes_total[5m])

      # Needs the peak, which `dramstat bench` saves.
      - alert: DramSaturated
        expr: sum without (channel) (channel:dramstat_bytes:rate5m) / dramstat_peak_bytes_per_second > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: socket {{ $labels.socket }} is at {{ $value | humanizePercentage }} of its peak bandwidth"

      # An idle socket is often uneven, and that does no harm.
      - alert: DramChannelImbalance
        expr: >-
          max without (channel) (channel:dramstat_bytes:rate5m)
          / avg without (channel) (channel:dramstat_bytes:rate5m) > 1.5
          and sum without (channel) (channel:dramstat_bytes:rate5m) > 5e9
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }}: a channel of socket {{ $labels.socket }} carries {{ $value | printf "%.1f" }} times its share'

      # Needs `serve --cgroups`.
      - alert: DramRemoteShare
        expr: >-
          rate(dramstat_cgroup_remote_bytes_total[5m]) / rate(dramstat_cgroup_bytes_total[5m]) > 0.3
          and rate(dramstat_cgroup_bytes_total[5m]) > 1e9
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }}: {{ $value | humanizePercentage }} of the traffic of {{ $labels.cgroup }} goes to another socket"
