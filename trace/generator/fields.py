"""Decides what is recorded of each argument."""

from __future__ import annotations

from dataclasses import dataclass

from headers import Function, Parameter, Toolkit
from overlay import Entry

NO_ARGUMENT = 255
SIGNED_TYPES = ("int", "long long", "short", "long")


@dataclass(frozen=True)
class Field:
    name: str
    type: str
    encoding: str
    source: str
    is_output: bool
    argument: int
    size: str = "0"  # a C++ expression
    count: int = NO_ARGUMENT


def scalar_encoding(type_name: str, toolkit: Toolkit) -> str:
    resolved = toolkit.resolve(type_name)
    return "Float" if resolved == "float" else "Signed" if resolved in SIGNED_TYPES else "Unsigned"


def spelling(parameter: Parameter, stars: int) -> str:
    return "void*" if stars else parameter.type


def kernel_argument_fields(function: Function, index: int, entry: Entry) -> list[Field]:
    """The fields that follow a launch's pointers down to the kernel's parameter bytes."""
    parameter = function.parameters[index]
    position = {p.name: i for i, p in enumerate(function.parameters)}

    def arguments(source: str, count: int = NO_ARGUMENT) -> list[Field]:
        size = "0" if source == "Arguments" else f"sizeof({parameter.type})"
        return [Field("arguments", "", "Arguments", source, False, index, size, count)]

    if entry.call_class not in ("launch", "add-node", "set-node"):
        return []
    if parameter.name == "kernelParams":
        return arguments("Arguments", position.get("extra", NO_ARGUMENT))
    if parameter.type.startswith("CUDA_KERNEL_NODE_PARAMS"):
        return arguments("NodeArguments")
    if parameter.type == "CUgraphNodeParams":
        return arguments("AnyNodeArguments")
    if parameter.type == "CUDA_LAUNCH_PARAMS":
        return arguments("ListArguments", position["numDevices"])
    if parameter.type == "CUlaunchConfig":
        return [
            Field("attrs", "CUlaunchAttribute", "Bytes", "LaunchAttributes", False, index, "sizeof(CUlaunchAttribute)")
        ]
    return []


def node_list_fields(function: Function, index: int, entry: Entry) -> list[Field]:
    """The arrays that the parameters of a new graph node point to."""
    kind = function.parameters[index].type if entry.call_class == "add-node" else ""
    access = Field(
        "accessDescs", "CUmemAccessDesc[]", "Bytes", "AllocationAccess", False, index, "sizeof(CUmemAccessDesc)"
    )
    bodies = Field("phGraph_out", "CUgraph[]", "Bytes", "ConditionalBodies", True, index, "8")
    return {"CUgraphNodeParams": [access, bodies], "CUDA_MEM_ALLOC_NODE_PARAMS": [access]}.get(kind, [])


def own_fields(function: Function, index: int, entry: Entry, toolkit: Toolkit) -> list[Field]:
    parameter = function.parameters[index]
    name, stars = parameter.name, parameter.stars
    position = {p.name: i for i, p in enumerate(function.parameters)}
    hint = entry.hints.get(name, "")
    is_struct = toolkit.resolve(parameter.type) in toolkit.structs
    address = [Field(name, "void*", "Unsigned", "Value", False, index, "8")]
    pointee = spelling(parameter, stars - 1)

    if entry.call_class == "launch" and name in ("kernelParams", "extra"):
        return []
    if stars == 0:
        size = f"sizeof({parameter.type})"
        if is_struct:
            return [Field(name, parameter.type, "Bytes", "ValueStruct", False, index, size)]
        if hint.startswith("flags-"):
            return [Field(name, hint[len("flags-") :], "Flags", "Value", False, index, size)]
        return [Field(name, parameter.type, scalar_encoding(parameter.type, toolkit), "Value", False, index, size)]
    if hint == "address":
        return address
    if hint == "in-unsigned":
        return [Field(name, "unsigned int", "Unsigned", "Pointee", False, index, "4")]
    if hint == "frontier":
        return [
            Field(name, "CUgraphNode[]", "Bytes", "CaptureFrontier", True, index, "8", position["numDependencies_out"])
        ]
    if hint in ("image", "out-image"):
        sized = next((position[size] for size in entry.roles.get("size", [])), NO_ARGUMENT)
        return [Field(name, "", "Image", "Image", hint == "out-image", index, count=sized)]
    if array := entry.arrays.get(name):
        count = position[array.count]
        if parameter.type == "char":
            return [Field(name, "", "StringList", "TextList", False, index, count=count)]
        source = "ArrayCountedBy" if array.count_is_pointer else "Array"
        return [Field(name, pointee + "[]", "Bytes", source, array.is_output, index, f"sizeof({pointee})", count)]
    if parameter.type == "char":
        if stars == 2:
            return [Field(name, "", "String", "TextPointee", True, index, "8")]
        if parameter.is_const or hint == "out-text":
            return [Field(name, "", "String", "Text", hint == "out-text", index)]
        return address
    if stars == 1 and toolkit.resolve(parameter.type) == "void":
        return address
    is_input = (parameter.is_const and stars == 1) or hint in ("in", "in-out")
    size = f"sizeof({pointee})"
    if is_struct and stars == 1:
        after = [Field(name + "_after", pointee, "Bytes", "Struct", True, index, size)] if hint == "in-out" else []
        return [Field(name, pointee, "Bytes", "Struct", not is_input, index, size), *after]
    return [Field(name, pointee, scalar_encoding(pointee, toolkit), "Pointee", not is_input, index, size)]


def fields_of(function: Function, entry: Entry, toolkit: Toolkit) -> list[Field]:
    fields: list[Field] = []
    for index in range(len(function.parameters)):
        fields += own_fields(function, index, entry, toolkit) + kernel_argument_fields(function, index, entry)
        fields += node_list_fields(function, index, entry)
    return fields
