# The one device that reads the IR.
cubist_part(cubist_check FOLDERS . PRECOMPILE cubist_compiler)
cubist_uses_mlir(cubist_check)
