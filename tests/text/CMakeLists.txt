cuvet_unit_test(text SOURCES text_test.cpp LIBRARIES cuvet_text)
