"""Speaks OSC for supercollider.sh.

voices.py port          prints a UDP port of the loopback that is free
voices.py PORT COUNT    makes the server on PORT play COUNT sines, in a parallel group
"""
import socket
import struct
import sys
import time


def padded(data):
    return data + bytes(-len(data) % 4)


def message(address, *values):
    tags, body = ",", b""
    for value in values:
        if isinstance(value, int):
            tags, body = tags + "i", body + struct.pack(">i", value)
        elif isinstance(value, str):
            tags, body = tags + "s", body + padded(value.encode() + b"\0")
        else:
            tags, body = tags + "b", body + struct.pack(">i", len(value)) + padded(value)
    return padded(address.encode() + b"\0") + padded(tags.encode() + b"\0") + body


def counted(name):
    return bytes([len(name)]) + name.encode()


def unit(name, inputs, outputs):
    """At audio rate. An input is (unit, output), or (-1, constant)."""
    wires = b"".join(struct.pack(">ii", *wire) for wire in inputs)
    counts = struct.pack(">biih", 2, len(inputs), outputs, 0)
    return counted(name) + counts + wires + b"\2" * outputs


def play(server, count):
    sine = (b"SCgf" + struct.pack(">ih", 2, 1) + counted("sine")
            + struct.pack(">iffiii", 2, 440, 0, 0, 0, 2)
            + unit("SinOsc", [(-1, 0), (-1, 1)], 1) + unit("Out", [(-1, 1), (0, 0)], 0) + bytes(2))
    server.send(message("/d_recv", sine))
    server.recv(1024)  # "/done"
    server.send(message("/p_new", 1, 0, 0))
    for voice in range(count):
        server.send(message("/s_new", "sine", 1000 + voice, 0, 1))
        time.sleep(0.002)


with socket.socket(type=socket.SOCK_DGRAM) as udp:
    udp.settimeout(15)
    udp.bind(("127.0.0.1", 0))
    if sys.argv[1] == "port":
        print(udp.getsockname()[1])
    else:
        udp.connect(("127.0.0.1", int(sys.argv[1])))
        play(udp, int(sys.argv[2]))
