import numpy as np
import pytest
import sqlalchemy as sa

from tests.fleet.killer import kill_at_each_write
from tests.fleet.stores import postgres_database, run_sql
from tests.fleet.town import belief, belief_after, counts, town_trips
from waylore.fleet import learning
from waylore.fleet.errors import StoreError
from waylore.fleet.fleet import Fleet
from waylore.routing.router import Router


def test_a_kill_at_any_write_loses_no_trip_and_stores_no_half(db, fleet, log, tmp_path):
    trips = town_trips()[:4]
    codes, _, held = kill_at_each_write(db, log(*trips))
    whole = [[trip.label, len(trip), 1] for trip in trips]
    assert codes[-1] == 0
    assert all(rows == whole[: len(rows)] for rows in held)
    assert sorted(held, key=len) == list(held)
    assert {len(rows) for rows in held} == {0, 2, 4}
    assert np.array_equal(belief(fleet), belief_after(tmp_path, trips))


def test_an_interrupt_in_the_middle_of_a_trip_is_not_saved_as_the_belief(
    db, fleet, log, tmp_path, monkeypatch
):
    first, second = town_trips()[:2]
    fleet.learn(log(first))
    learn = Router.learn

    def interrupted(*args, **keywords):
        learn(*args, **keywords)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Router, "learn", interrupted)
        with pytest.raises(KeyboardInterrupt), fleet:
            fleet.learn(log(second))
    with Fleet(db) as reopened:
        assert np.array_equal(belief(reopened), belief_after(tmp_path, [first, second]))


def test_a_full_disk_is_a_clear_error_and_a_second_run_finishes(file_fleet, log, tmp_path, monkeypatch):
    monkeypatch.setattr(learning, "BATCH_TRIPS", 2)
    path = log(*town_trips())
    ((pages,),) = run_sql(file_fleet.label, "PRAGMA page_count")
    ((page_bytes,),) = run_sql(file_fleet.label, "PRAGMA page_size")

    def fill_up(connection, _):
        connection.execute(f"PRAGMA max_page_count = {pages + 65_536 // page_bytes}")

    sa.event.listen(sa.Engine, "connect", fill_up)
    try:
        with (
            Fleet(file_fleet.label) as cramped,
            pytest.raises(StoreError, match=r"disk is full.*were stored"),
        ):
            cramped.learn(path)
    finally:
        sa.event.remove(sa.Engine, "connect", fill_up)
    stored = file_fleet.status().trips
    assert 0 < stored < 8
    assert counts(file_fleet.learn(path)) == (8 - stored, stored, 0)
    assert np.array_equal(belief(file_fleet), belief_after(tmp_path, town_trips()))


def test_a_full_disk_on_the_server_is_a_clear_error(log):
    with postgres_database() as db, Fleet.create(db, "demo") as fleet:
        run_sql(
            db,
            "CREATE FUNCTION fill() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END'",
            "CREATE TRIGGER fill BEFORE INSERT ON observations EXECUTE FUNCTION fill()",
        )
        with pytest.raises(StoreError, match="disk is full"):
            fleet.learn(log(town_trips()[0]))
        assert (fleet.status().trips, fleet.vehicles()) == (0, [])
