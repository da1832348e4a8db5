"""Walkers: groups of profiles that make every call, in every role and state, in rooms of their own.

They expect nothing. The judge's room model says whether each answer and push was right.
"""
