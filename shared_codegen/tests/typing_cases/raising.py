from typing import assert_type

from cuda.bindings import driver as older
from cuda.bindings._v2.nvrtc import create_program
from cuda.bindings.v2 import driver, runtime

assert_type(driver.mem_alloc_v2(8), int)
assert_type(driver.mem_get_info_v2(), tuple[int, int])
assert_type(driver.pointer_get_attribute(driver.PointerAttribute.IS_MANAGED, 1), bool)
nodes: memoryview = driver.graph_get_nodes(1)
assert_type(driver.graph_get_nodes(1).copy()[1:][0], int)
assert_type(driver.LaunchConfig().attrs, int)
assert_type(runtime.get_device_properties(0).name, str)
assert_type(create_program("", "name"), int)
driver.launch_kernel_ex(older.CUlaunchConfig(), older.CUfunction(), None, 0)
driver.launch_kernel_ex(driver.Uuid(), 1, None, 0)  # misuse
driver.mem_free_v2("pointer")  # misuse
