cuvet_unit_test(encoding SOURCES encoding_test.cpp)
cuvet_unit_test(host_regions SOURCES host_regions_test.cpp LIBRARIES cuda::headers)
cuvet_unit_test(remembered SOURCES remembered_test.cpp ${PROJECT_SOURCE_DIR}/interposer/support/host_memory.cpp)
cuvet_unit_test(table SOURCES table_test.cpp)
