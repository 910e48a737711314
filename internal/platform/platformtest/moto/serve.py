"""Serves moto on a free loopback port, which it prints, until its input closes."""

import copy
import functools
import logging
import sys
import threading

from moto.core import responses
from moto.dynamodb.models.table import Table
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

moto = DomainDispatcherApplication(create_backend_app)
turn = threading.Lock()

# For each request, moto lists its own folder to find the service, and inspects a whole
# class to find the operation. Neither answer ever changes.
moto.get_backend_for_host = functools.cache(moto.get_backend_for_host)
responses.method_names_from_class = functools.cache(responses.method_names_from_class)


def snapshot(table, _memo):
    # To roll back, moto deep-copies the table and its stream for each write of a
    # transaction. Ours only put and delete, so the items themselves can be shared.
    kept = copy.copy(table)
    kept.items = copy.copy(table.items)
    kept.items.update({key: copy.copy(partition) for key, partition in table.items.items()})
    if table.stream_shard:
        kept.stream_shard = copy.copy(table.stream_shard)
        kept.stream_shard.table, kept.stream_shard.items = kept, list(table.stream_shard.items)
    return kept


def all_items(table):
    # Every query sorts the whole table, and moto's own sort converts both keys for each
    # comparison. This gives the same order for a table like ours, which has a sort key.
    items = (item for partition in table.items.values() for item in partition.values())
    return sorted(items, key=lambda item: (item.hash_key.cast_value, item.range_key.cast_value))


Table.__deepcopy__ = snapshot
Table.all_items = all_items


def one_at_a_time(environ, start_response):
    # Without this, moto loses concurrent writes.
    with turn:
        return list(moto(environ, start_response))


logging.getLogger("werkzeug").setLevel(logging.ERROR)
server = make_server("127.0.0.1", 0, one_at_a_time, threaded=True)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(server.server_port, flush=True)
sys.stdin.read()
