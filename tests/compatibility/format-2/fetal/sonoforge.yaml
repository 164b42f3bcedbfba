budget:
  calls: null
  dollars: null
calls:
  concurrency: 8
fetal:
  box_sizes:
  - 0.05
  - 0.2
  mix_collections: true
format: 2
guards:
  max_loss: 0.2
  thin_category: 0
images:
  small_collection: 300
kind: fetal
masks:
  enabled: false
  reread: true
name: fetal
seed: 0
splits:
  test: 0.2
  train: 0.8
workers: 4
