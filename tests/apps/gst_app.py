"""An application on GStreamer. It plays the pipeline of its argument, and obeys its input:

    set ELEMENT PROPERTY VALUE
    get ELEMENT PROPERTY        prints a property that is a structure
    add ELEMENT DESCRIPTION     links a new bin to that element
    replace SINK NAME           frees that sink, and puts a new one of its kind in its place
    feed ELEMENT DESCRIPTION    links a new bin, named "feed", to a new input of that element
    remove BIN                  stops such a bin, and gives its input back
    pull SINK MILLISECONDS      takes a sample from that appsink so often, from now on
    speed ELEMENT FACTOR        seeks to the start, and plays so many times as fast
    rebuild                     frees the pipeline, and makes it again
    pause | play
"""
import ctypes
import sys
import threading
import time

NULL, PAUSED, PLAYING = 1, 3, 4
PATIENCE_NS = ctypes.c_uint64(5 * 10**9)

gst = ctypes.CDLL("libgstreamer-1.0.so.0")


def call(name, *args):
    function = getattr(gst, name)
    function.restype = ctypes.c_void_p
    encoded = [arg.encode() if isinstance(arg, str) else arg for arg in args]
    return ctypes.c_void_p(function(*encoded))


def go_to(state):
    call("gst_element_set_state", pipeline, state)
    call("gst_element_get_state", pipeline, None, None, PATIENCE_NS)


def replace(sink, name):
    pad = call("gst_element_get_static_pad", sink, "sink")
    peer = call("gst_pad_get_peer", pad)
    feeder = call("gst_pad_get_parent_element", peer)
    factory = call("gst_element_get_factory", sink)
    go_to(NULL)
    call("gst_bin_remove", pipeline, sink)
    for last_reference in pad, sink:
        call("gst_object_unref", last_reference)
    sink = call("gst_element_factory_create", factory, name)
    call("gst_bin_add", pipeline, sink)
    call("gst_element_link", feeder, sink)
    go_to(PLAYING)


def feed(mixer, description):
    branch = call("gst_parse_bin_from_description", description, 1, None)
    call("gst_object_set_name", branch, "feed")
    call("gst_bin_add", pipeline, branch)
    call("gst_element_link", branch, mixer)
    call("gst_element_sync_state_with_parent", branch)


def remove(branch):
    mixers_pad = call("gst_pad_get_peer", call("gst_element_get_static_pad", branch, "src"))
    call("gst_element_release_request_pad", call("gst_pad_get_parent_element", mixers_pad),
         mixers_pad)
    call("gst_object_unref", mixers_pad)
    call("gst_element_set_state", branch, NULL)
    call("gst_bin_remove", pipeline, branch)


def pull(sink, seconds):
    take = ctypes.CDLL("libgstapp-1.0.so.0").gst_app_sink_pull_sample
    take.restype = ctypes.c_void_p
    while sample := take(sink):
        call("gst_mini_object_unref", ctypes.c_void_p(sample))
        time.sleep(seconds)


def set_speed(element, factor):
    in_time, flushing, to_position, nowhere = 3, 1, 1, 0
    call("gst_element_seek", element, ctypes.c_double(factor), in_time, flushing, to_position,
         ctypes.c_int64(0), nowhere, ctypes.c_int64(-1))
    go_to(PLAYING)


def rebuild():
    global pipeline
    go_to(NULL)
    call("gst_object_unref", pipeline)
    pipeline = call("gst_parse_launch", sys.argv[1], None)
    go_to(PLAYING)


def obey(command, name=None, rest=""):
    element = call("gst_bin_get_by_name", pipeline, name) if name else None
    if command == "set":
        call("gst_util_set_object_arg", element, *rest.split())
    elif command == "get":
        value = ctypes.c_void_p()
        call("g_object_get", element, rest, ctypes.byref(value), None)
        return ctypes.string_at(call("gst_structure_to_string", value)).decode()
    elif command == "add":
        branch = call("gst_parse_bin_from_description", rest, 1, None)
        call("gst_bin_add", pipeline, branch)
        call("gst_element_sync_state_with_parent", branch)
        call("gst_element_link", element, branch)
    elif command == "feed":
        feed(element, rest)
    elif command == "remove":
        remove(element)
    elif command == "pull":
        threading.Thread(target=pull, args=(element, int(rest) / 1000), daemon=True).start()
    elif command == "speed":
        set_speed(element, float(rest))
    elif command == "rebuild":
        rebuild()
    elif command == "replace":
        replace(element, rest)
    else:
        go_to(PLAYING if command == "play" else PAUSED)
    return "ok"


call("gst_init", None, None)
pipeline = call("gst_parse_launch", sys.argv[1], None)
go_to(PLAYING)
print("ready", flush=True)
for line in sys.stdin:
    print(obey(*line.strip().split(maxsplit=2)), flush=True)
