async def test_help_covers_all_that_a_reader_can_do(world):
    reader, admin = world.person(), world.person("Admin", "admin")
    for person in (reader, admin):
        await person.dm("help")
    guide = (await world.told(reader, "I answer questions")).text
    for words in ("⋯ menu", "*Schedule*", "thumbs up", "*Approve*", "*Home* tab shows", "*Share*"):
        assert words in guide
    assert "needs attention" not in guide
    assert "needs attention" in (await world.told(admin, "I answer questions")).text
