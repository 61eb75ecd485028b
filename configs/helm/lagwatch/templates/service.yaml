apiVersion: v1
kind: Service
metadata:
  {{- include "lagwatch.metadata" . | nindent 2 }}
spec:
  # Each pod has different groups, so each is reached by its own name.
  clusterIP: None
  # A pod that cannot read Kafka is the one that most needs scraping.
  publishNotReadyAddresses: true
  selector:
    {{- include "lagwatch.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 9308, targetPort: http}
