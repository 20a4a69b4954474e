# Which two of six readings predict a heater's output? Greedy selection gets this wrong.
# The output follows outlet − inlet, but neither temperature says much alone, so forward selection takes power and
# pressure instead (try --solver forward). Branch and bound finds the true pair, and proves that none is better.
# Data: generated, with heat = 4·(outlet − inlet) + noise.
name: best subset
data:
  path: data/heater.csv
  target: heat
loss: squared
constraints:
  - {type: cardinality, k: 2}
