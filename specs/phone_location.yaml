# Kernel ridge with two targets locates a phone, in metres, from the strengths of six Wi-Fi signals, in dBm.
# Both coordinates share one factorisation.
# Data: generated, not measured. Signals fade with the log of distance in a 40 m by 25 m hall with one wall, plus noise.
name: phone location from signal strengths
data:
  path: data/phone_signals.csv
  target: [east, north]
model: {type: kernel, kernel: gaussian, gamma: 0.05}
standardize: true
loss: squared
penalty:
  - {type: ridge, lambda: 0.0003}
