"""The planning agent, after JARVIS-1 (Wang et al. 2023)."""

from craftzoo.agents.planning.agent import PlanningAgent
from craftzoo.agents.planning.memory import PlanMemory
from craftzoo.agents.planning.planners import GraphPlanner, LanguagePlanner

__all__ = ["GraphPlanner", "LanguagePlanner", "PlanMemory", "PlanningAgent"]
