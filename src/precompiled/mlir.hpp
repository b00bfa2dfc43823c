#pragma once

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Analysis/DataFlowFramework.h>
#include <mlir/IR/ImplicitLocOpBuilder.h>
#include <mlir/IR/Matchers.h>
#include <mlir/IR/PatternMatch.h>
#include <mlir/IR/TypeUtilities.h>

#include "compiler/ir/dialect.hpp"
#include "precompiled/standard.hpp"
