# Example Prometheus rules for remesh serve. With the Prometheus Operator, make "groups" a PrometheusRule's spec.
groups:
  - name: remesh
    rules:
      - alert: RemeshPassFailed
        expr: increase(remesh_passes_total{outcome="failed",dry_run="false"}[30m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A pass failed. Run remesh plan to see why.
      - alert: RemeshNoPass
        expr: time() - remesh_last_pass_timestamp_seconds > 6 * 3600
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: No full pass has ended lately. Check that the timer's events arrive.
      - alert: RemeshNotConverging
        expr: remesh_last_pass_timestamp_seconds > remesh_last_convergence_timestamp_seconds
        for: 24h
        labels: {severity: warning}
        annotations:
          summary: No pass has converged for a day. Run remesh plan for the causes and their next steps.
      - alert: RemeshExpiredCertificates
        expr: remesh_stale_workloads{reason="cert-expired"} > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} workloads hold expired certificates and were not restarted."
      - alert: RemeshAuthorityExpiresSoon
        expr: remesh_certificate_expiry_timestamp_seconds{kind="authority"} - time() < 14 * 86400
        labels: {severity: warning}
        annotations:
          summary: "An anchor or the issuer of {{ $labels.mesh }} expires within two weeks."
      - alert: RemeshSummaryUndelivered
        expr: increase(remesh_summaries_undelivered_total[30m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The sink refused a summary. remesh's log holds it whole.
