# A config file. Pods in the namespace notebooks may get part of a card.
apiVersion: slicewise/v1
podRules:
  - match: {namespaces: [notebooks]}
    defaults: {accept: [whole, mig, time-sliced]}
