import torch

from tctoolkit_plugins.predictors.cliper.optimizer import OneCycleAdamW


def test_one_cycle_adamw_matches_torch_classes():
    target = torch.linspace(-2, 3, 7)
    actual, expected = (torch.ones(7, requires_grad=True) for _ in range(2))
    optimizer = OneCycleAdamW([actual], 0.1, 0.05, 45)
    reference = torch.optim.AdamW([expected], weight_decay=0.05)
    scheduler = torch.optim.lr_scheduler.OneCycleLR(reference, 0.1, total_steps=45, pct_start=0.1)

    for _ in range(44):
        optimizer.minimize_loss(((actual - target) ** 4).sum())
        reference.zero_grad()
        ((expected - target) ** 4).sum().backward()
        reference.step()
        scheduler.step()

    torch.testing.assert_close(actual, expected)
