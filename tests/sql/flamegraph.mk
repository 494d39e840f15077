TEST_PACKAGES += chromium chromium-driver python3-selenium
