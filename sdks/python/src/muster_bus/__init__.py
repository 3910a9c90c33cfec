"""Agents and a client for Muster, a coordination bus for fleets of AI agents."""

from ._agent import Agent, agent
from ._async_task import AsyncTask
from ._blobs import Blobs
from ._client import Client
from ._errors import MusterError, SettingError, Stopped, TaskError
from ._messages import Answer, Failure, Run, Subtask, WorldModel
from ._task import Task
from ._worker import Worker, serve

__all__ = [
    "Agent",
    "Answer",
    "AsyncTask",
    "Blobs",
    "Client",
    "Failure",
    "MusterError",
    "Run",
    "SettingError",
    "Stopped",
    "Subtask",
    "Task",
    "TaskError",
    "Worker",
    "WorldModel",
    "agent",
    "serve",
]
