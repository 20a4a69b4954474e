# Total variation on a grid removes noise from an image and keeps its edges sharp.
# The pixels are one column, row after row. `isotropic: true` treats slanted edges like upright ones.
# Data: generated; two rectangles and a disc, with Gaussian noise of standard deviation 20.
name: image denoising
data:
  path: data/noisy_image.csv
  target: brightness
model: signal
loss: {type: half_squared, reduction: sum}
penalty:
  - {type: tv, lambda: 20, shape: [48, 48]}
