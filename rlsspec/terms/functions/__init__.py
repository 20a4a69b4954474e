"""The numerical functions f_k that terms are made of."""
