"""What can be said after a fit. A Fit keeps no data, so each function takes the data again."""
