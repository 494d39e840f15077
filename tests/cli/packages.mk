TEST_PACKAGES += libdebuginfod1 groff-base
