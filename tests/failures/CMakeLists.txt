# A program of its own, since it replaces `operator new`.
lanefold_add_test(failures FOR host SOURCES failures.cpp allocation.cpp)
