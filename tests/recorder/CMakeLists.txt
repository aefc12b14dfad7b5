cuvet_unit_test(encoding SOURCES encoding_test.cpp)
cuvet_unit_test(host_regions SOURCES host_regions_test.cpp)
cuvet_unit_test(rounds SOURCES rounds_test.cpp)
cuvet_unit_test(remembered SOURCES remembered_test.cpp)
