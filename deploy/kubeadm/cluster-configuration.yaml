# Not for kubectl: merge `scheduler` into your cluster's ClusterConfiguration, from which
# `kubeadm upgrade` writes kube-scheduler's static pod anew. See docs/install.md.
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
scheduler:
  # In v1beta3, before Kubernetes 1.31, this is a map: {config: /etc/kubernetes/slicewise/...}.
  extraArgs:
    - name: config
      value: /etc/kubernetes/slicewise/kube-scheduler.yaml
  extraVolumes:
    - name: slicewise
      hostPath: /etc/kubernetes/slicewise
      mountPath: /etc/kubernetes/slicewise
      pathType: Directory
      readOnly: true
