"""frameworks.py NAME: a little work in one framework, whose result is printed."""

import sys


def torch_():
    import torch

    torch.manual_seed(0)
    data = torch.utils.data.TensorDataset(torch.rand(16, 3, 8, 8))
    convolve = torch.nn.Conv2d(3, 4, 3).cuda()
    finish = torch.compile(lambda x: (x.relu() * 2 + 1).sum())
    total = 0.0
    for (batch,) in torch.utils.data.DataLoader(data, batch_size=8, num_workers=2):
        x = convolve(batch.cuda())
        total += finish(x @ x).item() + torch.fft.fft(x).abs().sum().item()
    return total


def nccl_():
    import torch
    import torch.distributed as ranks

    ranks.init_process_group("nccl", store=ranks.HashStore(), rank=0, world_size=1)
    torch.manual_seed(0)
    x = torch.nn.Conv2d(8, 16, 3).cuda()(torch.rand(4, 8, 32, 32, device="cuda"))
    total = torch.fft.fft(x.detach()).abs().sum()
    ranks.all_reduce(total)
    ranks.destroy_process_group()
    return total.item()


def jax_():
    import jax

    x = jax.numpy.arange(64.0).reshape(8, 8)
    assert x.device.platform == "gpu"
    return jax.jit(lambda a: jax.numpy.tanh(a @ a / 1e4).sum())(x)


def cupy_():
    import cupy

    x = cupy.arange(64.0).reshape(8, 8)
    square = cupy.ElementwiseKernel("T a", "T b", "b = a * a", "square")
    return (square(x) @ x).sum()


def triton_():
    global tl
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def double(values):
        at = values + tl.arange(0, 64)
        tl.store(at, 2 * tl.load(at))

    x = torch.arange(64.0, device="cuda")
    double[(1,)](x)
    return x.sum().item()


if __name__ == "__main__":
    print(f"{float(globals()[sys.argv[1] + '_']()):.4g}")
