# Penalising second differences gives a trend of straight pieces, and chooses where it bends.
# Days 180 to 194 have no reading, and the trend runs through them. Order 3 gives quadratic pieces.
# Data: generated; a line that bends on days 80, 140 and 230, with Gaussian noise.
name: trend filtering
data:
  path: data/trend.csv
  target: level
model: signal
loss: half_squared
penalty:
  - {type: tv, lambda: 1, order: 2}
