"""All-quadratic problems, by linear algebra."""
