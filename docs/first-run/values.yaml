# Values for the Helm chart. Pods in the namespace notebooks may get part of a card.
config:
  podRules:
    - match: {namespaces: [notebooks]}
      defaults: {accept: [whole, mig, time-sliced]}
