# objdump reads the traced program for the tests of hardware traces.
TEST_PACKAGES += binutils-aarch64-linux-gnu
