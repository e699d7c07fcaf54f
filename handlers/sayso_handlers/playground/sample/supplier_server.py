"""The tea supplier's MCP server. It knows nothing of Sayso."""

from typing import Annotated, Literal

from mcp.server.mcpserver import Elicit, ElicitationResult, MCPServer, Resolve
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field

server = MCPServer("supplier", log_level="ERROR")


class Shipment(BaseModel):
    kilos: int = Field(ge=1, le=50)
    by: Literal["sea", "air"]


def delivery_of(tea: str) -> Elicit[Shipment]:
    return Elicit(f"How much {tea}, and how should it travel?", Shipment)


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def list_prices() -> str:
    """List the teas on offer."""
    return "A kilo of sencha is $40, of oolong $55 and of matcha $120."


@server.tool(annotations=ToolAnnotations(destructive_hint=False))
def order_tea(
    tea: Literal["sencha", "oolong", "matcha"],
    delivery: Annotated[ElicitationResult[Shipment], Resolve(delivery_of)],
) -> str:
    """Order tea for the shop."""
    if delivery.action != "accept":
        return "Nothing was ordered."
    return f"{delivery.data.kilos} kg of {tea} will come by {delivery.data.by}."


if __name__ == "__main__":
    server.run()
