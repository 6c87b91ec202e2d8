# What of the Python package needs only NumPy. scripts/test-python.sh runs the rest.
if(TARGET brazen_python)
  brazen_add_test(python_package sh -c [[PYTHONPATH=$0:$PYTHONPATH exec sh "$@"]]
    ${PROJECT_BINARY_DIR}/python ${CMAKE_CURRENT_SOURCE_DIR}/command/run.sh
    ${CMAKE_CURRENT_SOURCE_DIR}/python/test_package.py)
elseif(NOT BRAZEN_SANITIZE)
  brazen_add_test(python_package sh -c
    "echo 'SKIPPED: the Python package needs Python 3.11 and its headers' && test \"$CI\" != true && exit 77")
endif()
