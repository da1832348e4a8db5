"""Tiến lên miền Nam: the referee, and what a strategy of your own needs."""

from botclients.tienlen.actions import pass_action, play_action
from botclients.tienlen.combos import Combo, combo_of
from botclients.tienlen.game import TienLen
from botclients.tienlen.plays import legal_plays
from botclients.tienlen.view import View

__all__ = ["Combo", "TienLen", "View", "combo_of", "legal_plays", "pass_action", "play_action"]
