"""Registers the nodes that use this Redis, and the queues that they share."""

from pydantic import TypeAdapter

from superloop.model.agent import Agent
from superloop.model.node import Node
from superloop.store.connection import PREFIX, Connection
from superloop.store.scanner import Scanner

AGENTS = TypeAdapter(list[Agent])


class Nodes:
    def __init__(self, redis: Connection, scanner: Scanner) -> None:
        self._redis, self._scanner = redis, scanner

    def announce(self, node: Node) -> None:
        self._redis.command("HSET", f"{PREFIX}nodes", node.id, node.model_dump_json())
        self._scanner.heartbeat("worker", node.id)

    def known(self) -> dict[str, Node]:
        """Returns every node by its id, including those that have gone silent."""
        alive = {service.node for service in self._scanner.alive() if service.service == "worker"}
        found = map(Node.model_validate_json, sorted(self._redis.command("HVALS", f"{PREFIX}nodes")))
        return {node.id: node.model_copy(update={"alive": node.id in alive}) for node in found}

    def share(self, queue: str, agents: list[Agent]) -> None:
        self._redis.command("HSET", f"{PREFIX}shared", queue, AGENTS.dump_json(agents).decode())

    def shared(self) -> dict[str, list[Agent]]:
        """Returns, for each shared queue, the agents that a node must have to take from it."""
        queues = self._redis.command("HGETALL", f"{PREFIX}shared")
        return {queue: AGENTS.validate_json(agents) for queue, agents in queues.items()}
