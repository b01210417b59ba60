from setuptools import setup

setup(
    name="bright_patch",
    version="0.1.0",
    packages=["bright_patch"],
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/bright_patch"]),
        ("share/bright_patch", ["package.xml"]),
    ],
    entry_points={"console_scripts": ["inspect = bright_patch.node:main"]},
)
