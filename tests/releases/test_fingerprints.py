"""An open card holds its tool's fingerprint, and does not run once that has changed.

A built-in tool's name, description, schema, risk and idempotence all go into it. So even a reworded
docstring voids the cards and grants that are open at an upgrade.
"""

from sayso.agent.definition.loop_tools import LOOP_TOOLS
from sayso.settings import load_settings
from sayso.settings.toolbox import built_in_tools

RELEASED = {
    # As commit 7014fe4 computes them.
    "done": "d03c13d7158f60576b5da0591730eb25cce48587aaa0dfd8b0fe01fa423e920b",
    "ask_user": "ca7d5e912ef3fca60272879e94eaba3ee12c37c696893d9334e2d303b073185a",
    "tell": "6adca6cd9d6f3996990b34297f6aadfbbfa39ec41074720ab5b8e319ac77bb13",
    "think": "c8b72595ba9e83e8a0f2927ab5241f27187522a2289edcc7973899c06ab083cc",
    "write_plan": "e29524ddeebec4b5424cf2f2e45b7af7ab5197b0c676f71bcf7e5a25b8d7d0c8",
    "escalate": "67a40ea1d7d6a1471b08abc3eeeb9b421e07183346a6c6fd839ee277d6fad472",
    "read_result": "3562971d8f389e99ca2c7173eafa2036402946053db9ea2c3aa125fabecaad6a",
    "query": "4aa4535f99e56517d416f1fa67c65a2f24257b408c4fea256875f15e676ae55f",
    "list_files": "ddd9c610c580a715eec5fac6bd760a1d81d495125d26b92d2ee57d4753cd797f",
    "read_file": "d797b5e35ca08933fddad4e843a71a729ac2276b9cdb4e2f3f42f269a3379a12",
    "grep": "e172879d873ff563185ae2ccafa3538103a119e01a2b231a582f683c516c96cc",
    "write_file": "1561b3aba68b8adbc4e01d29951a78efd6c38f66c8a421ada3e7f492cc1a5b31",
    "edit_file": "8ac63834d81d7251fdf396155010c549aea8902ca40ef99ded7355e22e02c6f1",
    "read_channel": "fc912cd65a968cca49724cbe6605c571a7e1ef422ee13f22269eab1f376c0063",
    "search_channel": "1aeb51af4d716821e0a62f6d047694e4e8cf5ff1f820dc37237b0df560abcd30",
    "post_file": "cd0d319b9eb72f43f3f253c97d625450850eb67aee34d5b81b4bd420c440a527",
    "chart": "ce792bfc261405bcd5b107d625050e4be597eabe5a1d68c59adf5a0177e4d999",
    "create_schedule": "250b0df776c0de72b38eb68085f33b1047d5ec75e2fd80c840a9f8bf7db615af",
    "list_schedules": "dc120f8cc84f8824983bc91e7ecf40eb5bb97ba374b735150c51f2406e1feb5b",
    "cancel_schedule": "df8c642d1637fefa556c793bc49db2419bb516cc84883e006836bb086c06b295",
    "remember": "a34f6727c97c214a3908359a4de9c69700b43eeac5e9811ff880c9ce2beebac2",
    "forget": "596f1f6b6f1fef652e2191e5e7b71c0d4fd8e476933913a9e3c23ab446be259e",
    "recall": "6c89bcc0904821016d49d75415b96b70b5fded7b849528172f47fdee0595228d",
    "fetch_url": "6b7515e6d4e6c97fcc530eaa854d8eb8f2434934d82bc7edd56be85605f3d7dd",
    # As 0.2.0 does.
    "shell": "5e9f5d7f889ae0418e5b0a5686a29e2e0d867873c74a0abee761233b3f544e5d",
    "apply_changes": "8cfecd17a9822a15564fa16702c91b3804beab8477e81178972cd9c71b084916",
    "past_actions": "4f08741fa42657d224eaf96731b1f426ce6676330174e8ab20cdb315229ddff8",
    "wait": "c71945188cd15d5588f5a1086998a6ed34110f265da8eab956e4b6a6e48b03c7",
    "for_each": "09f1e91242f845a476acbac706322949014286df2bd1390d5aede4786a1a83c7",
}


def test_built_in_tools_keep_their_released_fingerprints(tmp_path):
    (tmp_path / "sayso.toml").touch()
    tools = [*LOOP_TOOLS.values(), *built_in_tools(load_settings(tmp_path / "sayso.toml", {}))]
    assert {tool.name: tool.fingerprint for tool in tools} == RELEASED
