"""Reads topics with Confluent's consumer and deserializers, and prints each record as a line of JSON.

Usage: read.py BROKERS REGISTRY TOPIC=COUNT...
"""

import importlib.resources
import json
import pathlib
import sys
import tempfile

from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition
from confluent_kafka.schema_registry import SchemaRegistryClient, dual_schema_id_deserializer
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer
from confluent_kafka.schema_registry.serde import SchemaId
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory
from grpc_tools import protoc

PATIENCE_SECONDS = 120
# The default strategy asks for an API that only Confluent's own registry has.
BY_TOPIC = {"subject.name.strategy.type": "TOPIC"}


def write_with_references(registry, directory, name, schema):
    path = directory / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(schema.schema_str)
    for reference in schema.references or []:
        referenced = registry.get_version(reference.subject, reference.version).schema
        write_with_references(registry, directory, reference.name, referenced)


def compile_proto(registry, schema):
    """Returns the descriptors that protoc makes of a schema in the registry. Its own comes last."""
    with tempfile.TemporaryDirectory() as name:
        directory = pathlib.Path(name)
        write_with_references(registry, directory, "root.proto", schema)
        well_known, out = importlib.resources.files("grpc_tools") / "_proto", directory / "descriptors"
        if protoc.main(["protoc", f"-I{directory}", f"-I{well_known}", "--include_imports", f"-o{out}", "root.proto"]):
            sys.exit("protoc refuses the registry's schema")
        return descriptor_pb2.FileDescriptorSet.FromString(out.read_bytes()).file


def read_protobuf(registry, schema, value, context):
    """Confluent's deserializer needs the message's class. That is built from the id and indexes in the value."""
    files, pool = compile_proto(registry, schema), descriptor_pool.DescriptorPool()
    for file in files:
        pool.Add(file)
    framing = SchemaId("PROTOBUF")
    dual_schema_id_deserializer(value, context, framing)
    names, messages = [files[-1].package], files[-1].message_type
    for index in framing.message_indexes:
        names.append(messages[index].name)
        messages = messages[index].nested_type
    message_class = message_factory.GetMessageClass(pool.FindMessageTypeByName(".".join(names)))
    message = ProtobufDeserializer(message_class, BY_TOPIC)(value, context)
    return json_format.MessageToDict(message, preserving_proto_field_name=True)


def main(brokers, url, *wanted):
    registry = SchemaRegistryClient({"url": url})
    read_avro = AvroDeserializer(registry, conf=BY_TOPIC)
    consumer = Consumer({"bootstrap.servers": brokers, "group.id": "unused", "enable.auto.commit": False})
    counts = {topic: int(count) for topic, count in (item.split("=") for item in wanted)}
    consumer.assign([TopicPartition(topic, 0, OFFSET_BEGINNING) for topic in counts])
    for _ in range(sum(counts.values())):
        record = consumer.poll(PATIENCE_SECONDS)
        if record is None or record.error():
            sys.exit(f"a record cannot be read: {record and record.error()}")
        context = SerializationContext(record.topic(), MessageField.VALUE)
        schema = registry.get_schema(int.from_bytes(record.value()[1:5], "big"))
        if schema.schema_type == "PROTOBUF":
            value = read_protobuf(registry, schema, record.value(), context)
        else:
            value = read_avro(record.value(), context)
        print(record.topic(), json.dumps(value, default=str, sort_keys=True, ensure_ascii=False, separators=(",", ":")))


main(*sys.argv[1:])
