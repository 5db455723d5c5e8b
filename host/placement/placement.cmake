target_link_libraries(batchsvm_placement PRIVATE ${CMAKE_DL_LIBS})

if(BATCHSVM_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI QUIET COMPONENTS CXX)
endif()
if(BATCHSVM_MPI AND MPI_CXX_FOUND)
  # The program loads this at run time, and only under mpirun.
  add_library(batchsvm_mpi MODULE ${CMAKE_CURRENT_LIST_DIR}/mpi/module.cpp)
  target_include_directories(batchsvm_mpi PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(batchsvm_mpi PRIVATE MPI::MPI_CXX)
  set_target_properties(batchsvm_mpi PROPERTIES
    PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} INSTALL_RPATH_USE_LINK_PATH ON)
  add_dependencies(batchsvm_placement batchsvm_mpi)
  if(NOT SKBUILD)
    install(TARGETS batchsvm_mpi LIBRARY DESTINATION lib/batchsvm)
  endif()
endif()
