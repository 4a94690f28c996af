# A pod's CPU use says little about its GPU, so this scales on how full the queues are.
# prometheus-adapter supplies that figure: see adapter-values.yaml.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: phraseattn
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: phraseattn}
  minReplicas: 2
  maxReplicas: 8
  metrics:
    - type: Pods
      pods:
        metric: {name: phraseattn_queue_fill}
        target: {type: AverageValue, averageValue: 250m}
  behavior:
    scaleUp:
      policies: [{type: Pods, value: 2, periodSeconds: 60}]
    scaleDown:
      stabilizationWindowSeconds: 600
      policies: [{type: Pods, value: 1, periodSeconds: 120}]
