TEST_PACKAGES += clang lld llvm dwz
