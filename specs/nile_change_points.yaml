# When did the Nile's flow change? Total variation makes the fit flat in pieces, so its jumps are change points.
# At this lambda one is left: the drop after 1898. `rlsspec path` shows the smaller ones appear.
# Data: the yearly flow at Aswan, 1871 to 1970, from Cobb (1978), Biometrika 65, 243–251, as statsmodels
# ships it (public domain).
name: Nile change points
data:
  path: data/nile.csv
  target: volume
model: signal
loss: half_squared
penalty:
  - {type: tv, lambda: 10}
