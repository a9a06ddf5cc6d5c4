"""Prints the ExportTraceServiceRequest on standard input as JSON. Fails on a field that the schema lacks."""

import sys

from google.protobuf.json_format import MessageToJson
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

request = ExportTraceServiceRequest.FromString(sys.stdin.buffer.read())
size = request.ByteSize()
request.DiscardUnknownFields()
if request.ByteSize() != size:
    sys.exit("the request has fields that the schema does not know")
print(MessageToJson(request, preserving_proto_field_name=True))
