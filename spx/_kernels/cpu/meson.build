fs = import('fs')

cython_args = [
  '-3',
  '-Xbinding=True,cdivision=True,wraparound=False,initializedcheck=False,always_allow_keywords=True',
  '-Xboundscheck=' + (get_option('checked') ? 'True' : 'False'),
]
if '@0@'.format(py.get_variable('Py_GIL_DISABLED', 0)) == '1'
  cython_args += '-Xfreethreading_compatible=True'
endif
c_args = [
  '-DNPY_NO_DEPRECATED_API=NPY_2_0_API_VERSION',
  '-DNPY_TARGET_VERSION=NPY_2_0_API_VERSION',
  '-DCYTHON_CCOMPLEX=0',  # multiply complex numbers as NumPy does
  '-fwrapv',
  '-fno-strict-aliasing',
] + cc.get_supported_arguments(
  '-fno-tree-loop-distribute-patterns',  # a short loop must not become a call to memcpy
  '-Wno-unused-function', '-Wno-psabi', '-Wno-int-in-bool-context', '-Wno-cast-function-type',
)
if host_machine.cpu_family() == 'aarch64' and cc.get_id() == 'gcc' and cc.version().version_compare('<13')
  c_args += '-fno-tree-slp-vectorize'  # GCC 12 gives the wrong sign to some unrolled sums of comparisons
endif
link_args = []
if get_option('checked')
  link_args = ['-fsanitize=address,undefined', '-fno-sanitize-recover=all']
  c_args += link_args + ['-g1', '-O1', '-fno-omit-frame-pointer']
endif

runs_avx = true
if host_machine.system() == 'windows' and host_machine.cpu_family() == 'x86_64'
  c_args += '-mlong-double-64'  # as NumPy's is, which MSVC compiles
  if cc.get_id() == 'gcc'
    # GCC spills AVX registers with aligned moves, to a stack that it cannot align on Windows.
    unaligned_moves = cc.get_supported_arguments('-Wa,-muse-unaligned-vector-move')
    c_args += unaligned_moves
    runs_avx = unaligned_moves.length() > 0
  endif
endif

levels = {'baseline': ['-DVECTOR_BYTES=16']}
on_any_processor = []
if host_machine.cpu_family() == 'x86_64' and cc.has_argument('-march=x86-64-v4')
  c_args += '-march=x86-64-v2'  # what NumPy 2.4 requires too
  on_any_processor = ['-march=x86-64']
  if runs_avx
    levels += {
      'avx2': ['-DVECTOR_BYTES=32', '-march=x86-64-v3'],
      'avx512': ['-DVECTOR_BYTES=64', '-march=x86-64-v4', '-mprefer-vector-width=512'],
    }
  endif
endif

# Each folder adds its modules. A tuned one is built for each level. Names are unique across folders.
tuned = []
portable = []
foreach folder : ['matmul', 'structure', 'elementwise', 'reduce', 'solvers', 'factorisations', 'graphs', 'masks', 'formats', 'support', 'runtime']
  if fs.is_dir(folder)
    subdir(folder)
  endif
endforeach

cython = find_program('cython')
foreach path : tuned + portable
  family = fs.name(path)
  source = custom_target(
    input: path + '.pyx',
    output: family + '.c',
    depfile: family + '.c.dep',
    command: [cython, cython_args, '--depfile', '@INPUT@', '-o', '@OUTPUT@'],
  )
  # `isa` tells whether the processor runs the baseline, and so must itself run on any.
  builds = {family: family == 'isa' ? on_any_processor : levels['baseline']}
  if path in tuned
    builds = {}
    foreach level, flags : levels
      name = f'@family@_@level@'
      builds += {name: flags + [f'-DPyInit_@family@=PyInit_@name@']}
    endforeach
  endif
  foreach name, flags : builds
    py.extension_module(
      name,
      source,
      c_args: c_args + flags,
      link_args: link_args,
      include_directories: 'support',
      dependencies: [numpy, libm] + (family == 'threads' ? [openmp] : []),
      install: true,
      subdir: 'spx/_kernels/cpu' / fs.parent(path),
    )
  endforeach
endforeach
