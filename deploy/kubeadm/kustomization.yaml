# slicewise beside each default scheduler of a kubeadm cluster. See docs/install.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kube-system
resources:
  - rbac.yaml
  - configmap.yaml
  - daemonset.yaml
images:
  # Where you pushed the image.
  - name: slicewise
    newName: slicewise
