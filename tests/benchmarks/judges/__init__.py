"""Objectives and lower bounds in plain NumPy, sharing no code with any contender.

Each judge returns (objective, lower bound), both divided by the objective at w = 0.
"""
