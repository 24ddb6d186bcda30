project(
  'spx-sparse',
  'c',
  version: '0.1.0',
  license: 'BSD-3-Clause',
  meson_version: '>=1.5',
  default_options: ['buildtype=release', 'c_std=gnu11'],
)

cc = meson.get_compiler('c')
py = import('python').find_installation(pure: false)
libm = cc.find_library('m', required: false)
openmp = dependency('openmp', required: get_option('openmp'))
numpy = declare_dependency(
  compile_args: '-I' + run_command(py, '-c', 'import numpy; print(numpy.get_include())', check: true).stdout().strip(),
)

python_files = run_command(
  py, '-c', 'import pathlib; print(*(p.as_posix() for p in pathlib.Path("spx").rglob("*") if p.suffix in (".py", ".pyi", ".cu", ".cuh")))',
  check: true,
).stdout().split()
py.install_sources(python_files, 'spx/py.typed', preserve_path: true)

subdir('spx/_kernels/cpu')
