target_link_libraries(collectives PRIVATE cubist::collectives)
cubist_mpi_test(example-collectives-four-ranks -n 4 $<TARGET_FILE:collectives>)
